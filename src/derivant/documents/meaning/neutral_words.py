"""English words that put no constraint on a symbol. Any other word may: the checker cannot tell what it says.

A word is missing from here at the price of a slip left undecided, and wrongly here at the price of a false alarm.
"Positive" and its like may stand here, since a link that needs only a sign is found to be `conditional`.
"""

_GRAMMAR = """
a about above after again all already also always an and another any are as at be because been before being below both
but by can consequently could did do does each eg every finally first following for from further furthermore
general given has have having hence here how however i ie if in indeed instead into is it its just last later let like
likewise may might more moreover much namely next now of often on once or other our out over previous second several
shall should similarly since so some such than that the their them then there therefore these they third this those
three through thus to together too two under up upon us usual very via was way we well were what when where whereas
whether which while whose why will with would yet you your
"""
_WORKING = """
add algebra apply arrive become begin calculate calculation call cancel carry check claim clear collect combine come
compare complete computation compute conclude consider continue define denote derivation derive differentiate direct
distribute divide easy evaluate expand expansion explicit express factor factorise factorize find follow gather get give
go got group hold imply insert integrate introduce know known lead learn look make multiply need note notice obey
observe obtain pick plug proceed prove pull put quick read rearrange recall reduce remember rewrite say see show shown
simple simplify split start straightforward substitute substitution subtract take try turn use verify want work write
written wrote yield
absorb appear accord basic careful correct depend drop ignore involve keep little move obvious remain repeat replace set
similar suggest useful
"""
_TEXT = """
answer appendix binomial bracket calculus chain chapter corollary denominator derivative difference display elementary
eq equation example exercise expression familiar figure form formula fraction gradient hand integral
integrand left lemma line log logarithm numerator page paper parenthesis part partial power product proof proposition
quadratic quotient respect respectively result right rule section side slope square step term text theorem
bayes decomposition definition gamma gaussian kernel method normal normaliser normalizer series
"""
_ROLES = """
arbitrary argument bias coefficient constant cost count curvature data density deviation distance error estimate
estimator expectation finite fixed function input intercept length likelihood loss mean model
nonnegative nonzero non number objective observation output parameter point positive posterior precision prediction
prior quantity random rate real residual sample scalar scale score shape size time unknown value variable variance
"""
_KNOWN = frozenset(f"{_GRAMMAR} {_WORKING} {_TEXT} {_ROLES}".split())
_ENDINGS = {"": "", "s": "", "es": "", "d": "", "ed": "", "ing": "", "ly": "", "ies": "y", "ied": "y", "ily": "y"}


def is_neutral(word: str) -> bool:
    """Of a word in small letters, with any regular ending."""
    stems = [word.removesuffix(ending) + restored for ending, restored in _ENDINGS.items() if word.endswith(ending)]
    if word.endswith("ing"):
        stems += [word[:-3] + "e", word[:-4]]  # taking, plugging
    return word in _KNOWN or any(len(stem) > 2 and stem in _KNOWN for stem in stems)
