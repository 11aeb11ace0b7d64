"""What the words around a formula say of it: the answer, a step, an aside, or something past."""

import re
from enum import Enum, auto


class Stance(Enum):
    FINAL = auto()
    """Named as the answer."""
    PLAIN = auto()
    OPTION = auto()
    """One of several that are put side by side."""
    ASIDE = auto()
    """A fallback, a special case or a check."""
    PAST = auto()
    """An earlier try, quoted."""
    RETRACTED = auto()


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


# Characters before a formula beyond which words no longer speak of it.
_REACH = 400
_LAW = "(?:answer|equations?|law|model|proposal|attempt|guess|try|turn|form|fit|ode|one|time)"
_FINAL = _cue(
    rf"final (?:\w+ )?{_LAW}|final(?=:)|my answer|(?:the )?answer(?= is|:|$)|boxed"
    r"|I(?:'ll| will|'d| would)? (?:go with|submit|settle on|stand by)"
)
_ASIDE = _cue(
    r"if (?:that|this|it|these|not|needed|necessary)|should (?:that|this|it)|failing that|in case"
    r"|if [^,]*(?:fail\w*|still|n't|not|poor|remain\w*)|otherwise|alternativ\w+|fall ?back|backup"
    r"|(?:an)?other (?:option|possibilit|candidate)\w*|runner-up|second (?:choice|guess|best)"
    r"|(?:could|might|may|can) also|(?:could|might) (?:argue|consider|test)"
    r"|next (?:turn|time|steps?)|next,? I(?:'d|'ll| would| will| might)"
    r"|for (?:comparison|reference|small|large|early|late)|in the [\w -]*limit|asymptotic\w*"
    r"|lineari[sz]\w+|small[- ]angle|near (?:the )?(?:equilibrium|origin|fixed point|zero)"
    r"|at (?:equilibrium|steady state|rest|the (?:start|peak|fixed point))|setting"
    r"|sanity|(?:check|rationale)(?=:|$)|as a check|reduces to|simplifies for"
    r"|if [^,]*were|\w+(?:'d| would) (?:see|get|have|expect|give|mean|require)"
    r"|if the (?:score|match|fit|reward|residuals?|verifier|feedback)|plan b"
    r"|^without|^with no"
)
_PAST = _cue(
    rf"previous\w*|(?:last|earlier|prior|old|original|first|initial) {_LAW}"
    r"|(?:earlier|before|old|was)(?=:| $)|not(?= $)"
    r"|(?:I (?:also |first )?(?:tried|proposed|thought)|considered|ruled? out|reject\w*|discard\w*"
    r"|had|instead of|rather than|unlike|(?:better|worse) than|compared (?:to|with)|replac\w+"
    r"|feedback (?:for|on))(?=(?: \w+){0,3} $)"
)
# These make a later formula the live one, whatever came before them in the sentence.
_PRESENT = _cue(
    r"now|new|revised|updated?|improved|propose|so|therefore|thus|hence|instead(?! of)|but|becomes"
    r"|add(?:ing)?|get|keep(?:ing)?|I(?:'ll| will)? (?:try|use|suggest)|let(?:'s| me| us)"
    r"|(?:dropp|remov|simplify)ing"
)
_OPTION = _cue(r"either|or(?! rather| equivalently)|(?:option|candidate|hypothesis) \w(?=\W|$)|if")
_REOPENS = _cue(
    r"actually|correction|wait|oops|sorry|second thoughts?|on reflection|or rather|I meant?|hmm+"
    r"|scratch that|should (?:be|read|have been)|typo|mistake|revised|corrected|instead(?! of)"
    r"|no(?=[,:.!])"
)
_RETRACTS = _cue(
    r"scratch that|(?:ignore|disregard|forget) (?:that|this|it|the above)|never mind|retract\w*"
    r"|take (?:that|this|it) back|withdraw\w*|(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect)"
    r"|(?:that|this|it) (?:can't|cannot) be right"
)
_DISMISSES = re.compile(
    r"\W*(?:(?:but|which|that|this|it|however)\W+)*(?:gave|scored|failed|fails|missed|misses"
    r"|lacked|ignored|was|got|left|(?:did|would)(?: not|n't)|does(?: not|n't) (?:fit|work|match)"
    r"|can(?:not|'t)|(?:is|seems|fits?) (?:wrong|too|ruled out|unlikely|not enough|less|worse"
    r"|poor\w*))\b",
    re.IGNORECASE,
)
_LEADS_TO = _cue(r"(?:is|be|giv\w+|yield\w*|leav\w+|left with|to|obtain|have|find|reads|use)$")
_KEEPS = _cue(r"(?:keep(?:ing)?|stick(?:ing)? (?:to|with)|stand by) (?:it|that|this)|still stands")
_CORRECTS_A_NUMBER = _cue(
    r"(?:correction|oops|sorry|typo|I meant?)\b[^\n]*should (?:be|read) -?[\d.]+"
)
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|(?<![:,\s])(?<! is)(?<! be) ?\n")
_CONNECTIVES = re.compile(r"(?:\W|\b(?:with|where|and|for|take|taking|using)\b)*", re.IGNORECASE)
_ORDINALS = {"first": "1", "former": "1", "second": "2", "latter": "2", "third": "3"}
_LISTED = rf"\b(?:the ({'|'.join(_ORDINALS)})|(?:option|candidate|hypothesis|model) (\w))\b"
_PICKS = re.compile(
    r"\b(?:go(?:ing)? with|choose|pick|prefer|favou?r|select|submit|answer is|best is) "
    rf"{_LISTED}|{_LISTED} (?:\w+ )?(?:fits|works|matches|wins|is (?:better|best|right|more|my))\b",
    re.IGNORECASE,
)


def stance_after(lead: str, before: Stance, section: Stance) -> Stance:
    """Of a formula, given the words since the last one, that one's stance, and its heading's."""
    if only_connects(lead):
        return before
    *earlier, sentence = _SENTENCE_END.split(lead.rstrip())
    if not earlier and before is Stance.ASIDE and not _REOPENS.search(sentence):
        return Stance.FINAL if _FINAL.search(sentence) else before
    unmarked = before if not earlier and before is Stance.FINAL else section
    return stance_of(sentence) or unmarked


def stance_of(sentence: str) -> Stance | None:
    sentence = sentence[-_REACH:].strip(" \0\n")
    present = max((found.end() for found in _PRESENT.finditer(sentence)), default=0)
    past = max((found.end() for found in _PAST.finditer(sentence + " ")), default=0)
    # "My last law had no damping, and the data rings: ..." has moved on by its last clause.
    if past > present and not re.search(r"[,;] \w+ \w+ \w", sentence[past:]):
        return Stance.PAST
    if _FINAL.search(sentence):
        return Stance.FINAL
    if _ASIDE.search(sentence):
        return Stance.ASIDE
    if _OPTION.search(sentence[present:]):
        return Stance.OPTION
    return Stance.PLAIN if present else None


def stance_before(tail: str) -> Stance | None:
    """What the words after a law take back, or uphold."""
    sentence = _SENTENCE_END.split(tail)[0]
    if _RETRACTS.search(tail):
        return Stance.RETRACTED
    if _KEEPS.search(sentence):
        return Stance.PLAIN
    return Stance.PAST if _DISMISSES.match(sentence) else None


def in_passing(lead: str) -> bool:
    """Whether a formula is woven into a sentence, with no word that puts it forward."""
    words = lead.rstrip(" \0")
    sentence = _SENTENCE_END.split(words)[-1]
    set_apart = words.endswith(("\n", ":")) or only_connects(sentence)
    return not (set_apart or stance_of(sentence) or _LEADS_TO.search(sentence.rstrip(",")))


def corrects_a_number(words: str) -> bool:
    """As in "Sorry, the damping should be 0.3", which does not say which number that is."""
    return _CORRECTS_A_NUMBER.search(words) is not None


def only_connects(words: str) -> bool:
    return _CONNECTIVES.fullmatch(words) is not None


def reopens(words: str) -> bool:
    """Whether the writer corrects something, so that an answer no longer binds."""
    return bool(_REOPENS.search(words) or _RETRACTS.search(words))


def option_picked(words: str) -> int | None:
    """From 0: the 1 of "I'll go with option B", or of "I prefer the latter"."""
    if not (found := _PICKS.search(words)):
        return None
    named = found[found.lastindex or 0].lower()
    label = _ORDINALS.get(named, named)
    return ord(label) - ord("1" if label.isdigit() else "a")
