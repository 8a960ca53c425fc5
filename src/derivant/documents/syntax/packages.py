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
    "num": ("o m", "#2"),
    "si unit": ("o m", r"\mathrm{#2}"),
    "SI": ("o m m", r"#2\,\mathrm{#3}"),
    "qty quantity": ("g g", r"\IfValueTF{#2}{#1\,\mathrm{#2}}{\IfValueT{#1}{\left(#1\right)}}"),
}
DEFINITIONS = "".join(
    rf"\NewDocumentCommand{{{name}}}{{{signature}}}{{{body}}}"
    for names, (signature, body) in _COMMANDS.items()
    for name in commands(names)
)
