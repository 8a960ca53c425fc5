"""The commands of physics, siunitx and their kin, in the LaTeX that the grammar reads. A document's own come first."""

from derivant.documents.syntax.vocabulary import commands

_PAIRS = {
    "abs absolutevalue vqty": ("|", "|"),
    "norm": (r"\|", r"\|"),
    "pqty": ("(", ")"),
    "bqty": ("[", "]"),
    "Bqty": (r"\{", r"\}"),
    "expval ev": (r"\langle", r"\rangle"),
}
_SLOPES = {"dv derivative odv": r"\mathrm{d}", "pdv partialderivative": r"\partial"}
_SLOPE = (
    r"\IfValueTF{#5}{\frac{D^2 #3}{D #4 D #5}}{\IfValueTF{#4}"
    r"{\frac{D\IfValueT{#2}{^{#2}} #3}{D #4\IfValueT{#2}{^{#2}}}}"
    r"{\frac{D\IfValueT{#2}{^{#2}}}{D #3\IfValueT{#2}{^{#2}}}}}"
)
_COMMANDS = {
    **{names: ("s m", rf"\left{opening} #2 \right{closing}") for names, (opening, closing) in _PAIRS.items()},
    **{names: ("s o m g g", _SLOPE.replace("D", mark)) for names, mark in _SLOPES.items()},
    "dd differential": ("g", r"\,\mathrm{d}\IfValueT{#1}{#1}"),
    "vb vectorbold": ("s m", r"\mathbf{#2}"),
    "va vectorarrow": ("s m", r"\vec{#2}"),
    "grad gradient": ("", r"\nabla"),
    "vdot": ("", r"\cdot"),
    "flatfrac": ("m m", r"\frac{#1}{#2}"),
    "eval evaluated": ("m", r"\left. #1 \right|"),
    "mqty pmqty": ("d() g", r"\begin{pmatrix}\IfValueT{#1}{#1}\IfValueT{#2}{#2}\end{pmatrix}"),
    "qq qqtext": ("s m", r"\quad\text{#2}\quad"),
    **{f"q{word}": ("s", rf"\quad\text{{{word}}}\quad") for word in ("if", "for", "and", "or", "otherwise", "else")},
    "qc qcomma": ("", r",\quad"),
    "bmqty": ("m", r"\begin{bmatrix}#1\end{bmatrix}"),
    "mdet vmqty": ("m", r"\begin{vmatrix}#1\end{vmatrix}"),
    "comm commutator": ("s m m", r"\left((#2) (#3) - (#3) (#2)\right)"),
    "acomm anticommutator": ("s m m", r"\left((#2) (#3) + (#3) (#2)\right)"),
    "ip innerproduct": ("s m m", r"\langle #2, #3 \rangle"),
    "order": ("s m", r"\mathcal{O}\left(#2\right)"),
    "cross cp": ("", r"\times"),
    "si": ("o m", r"\unit{#2}"),
    "SI": ("o m m", r"\num{#2}\,\unit{#3}"),
    "qty quantity": ("g g", r"\IfValueTF{#2}{\num{#1}\,\unit{#2}}{\IfValueT{#1}{\left(#1\right)}}"),
}
DEFINITIONS = "".join(
    rf"\NewDocumentCommand{{{name}}}{{{signature}}}{{{body}}}"
    for names, (signature, body) in _COMMANDS.items()
    for name in commands(names)
)
