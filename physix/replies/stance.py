"""How the writer of a reply regards a formula, judged by cue words in the text around it.

The lead is the text between the previous formula and this one. The tail is the text from this
one to the next.
"""

import re
from enum import Enum, auto

from physix.replies.markup import EDGE


class Stance(Enum):
    FINAL = auto()
    """Named as the answer."""
    PLAIN = auto()
    """Stated or proposed, with no cue for any other stance."""
    OPTION = auto()
    """One of several that are put side by side."""
    ASIDE = auto()
    """A fallback, a special case or a check."""
    PAST = auto()
    """An earlier try, quoted."""
    RETRACTED = auto()
    """Taken back by the words after it."""


def _cue(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


# Words further than this before a formula are not about it.
_MAX_LEAD_CHARS = 400

_LAW = "(?:answer|equations?|law|model|proposal|reading|guess|try|turn|form|fit|ode|one|time)"
# Cues in the sentence before a formula. This one names the answer: "my final law is".
_FINAL = _cue(
    rf"final (?:\w+ )?{_LAW}|final(?=:)|my answer|(?:the )?answer(?= is|:|$)|boxed"
    r"|I(?:'ll| will|'d| would)? (?:go with|submit|settle on|stand by)"
)
# A fallback, a special case or a check: "if that fails", "for small angles", "as a check".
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
# An earlier try: "my previous law", "instead of". A `$` is where the formula begins.
_PAST = _cue(
    rf"previous\w*|(?:last|earlier|prior|old|original|first|initial) {_LAW}"
    r"|(?:earlier|before|old|was)(?=:| $)|not(?= $)"
    r"|(?:I (?:also |first )?(?:tried|proposed|thought)|considered|ruled? out|reject\w*|discard\w*"
    r"|had|instead of|rather than|unlike|(?:better|worse) than|compared (?:to|with)|replac\w+"
    r"|feedback (?:for|on))(?=(?: \w+){0,3} $)"
)
# A turn to the present, which cancels an earlier cue in the sentence: "now", "so", "I propose".
_PRESENT = _cue(
    r"now|new|revised|updated?|improved|propose|so|therefore|thus|hence|instead(?! of)|but|becomes"
    r"|add(?:ing)?|get|keep(?:ing)?|I(?:'ll| will)? (?:try|use|suggest)|let(?:'s| me| us)"
    r"|(?:dropp|remov|simplify)ing"
)
# One of several: "either", "option B".
_OPTION = _cue(r"either|or(?! rather| equivalently)|(?:option|candidate|hypothesis) \w(?=\W|$)|if")
# A change of mind: "actually", "wait", "should have been".
_CORRECTS = _cue(
    r"actually|correction|wait|oops|sorry|second thoughts?|on reflection|or rather|I meant?|hmm+"
    r"|scratch that|should (?:be|read|have been)|typo|mistake|revised|corrected|instead(?! of)"
    r"|no(?=[,:.!])"
)
# A verb that leads straight into the formula: "which gives", "we obtain".
_LEADS_TO = _cue(r"(?:is|be|giv\w+|yield\w*|leav\w+|left with|to|obtain|have|find|reads|use)$")

# Cues in the words after a formula. This one takes it back: "scratch that", "that is wrong".
_RETRACTS = _cue(
    r"scratch that|(?:ignore|disregard|forget) (?:that|this|it|the above)|never mind|retract\w*"
    r"|take (?:that|this|it) back|withdraw\w*|(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect)"
    r"|(?:that|this|it) (?:can't|cannot) be right"
)
# Words that begin by reporting its failure: "which missed the decay", "but it did not fit".
_DISMISSES = re.compile(
    r"\W*(?:(?:but|which|that|this|it|however)\W+)*(?:gave|scored|failed|fails|missed|misses"
    r"|lacked|ignored|was|got|left|(?:did|would)(?: not|n't)|does(?: not|n't) (?:fit|work|match)"
    r"|can(?:not|'t)|(?:is|seems|fits?) (?:wrong|too|ruled out|unlikely|not enough|less|worse"
    r"|poor\w*))\b",
    re.IGNORECASE,
)
# "I am keeping it", "still stands".
_KEEPS = _cue(r"(?:keep(?:ing)?|stick(?:ing)? (?:to|with)|stand by) (?:it|that|this)|still stands")
# "Sorry, the damping should be 0.3".
_CORRECTS_A_NUMBER = _cue(
    r"(?:correction|oops|sorry|typo|I meant?)\b[^\n]{0,200}should (?:be|read) -?[\d.]+"
)

# A full stop, or a line break that does not follow a colon, a comma, "is" or "be".
_SENTENCE_END = re.compile(r"[.!?](?=\s|$)|(?<![:,\s])(?<! is)(?<! be) ?\n")
# Nothing but punctuation and words such as "with" and "where".
_CONNECTIVES = re.compile(r"(?:\W|\b(?:with|where|and|for|take|taking|using)\b)*", re.IGNORECASE)
_ORDINALS = {"first": "1", "former": "1", "second": "2", "latter": "2", "third": "3"}
# "the second" or "option B".
_LISTED = rf"\b(?:the ({'|'.join(_ORDINALS)})|(?:option|candidate|hypothesis|model) (\w))\b"
# "I prefer the second" or "option B fits".
_PICKS = re.compile(
    r"\b(?:go(?:ing)? with|choose|pick|prefer|favou?r|select|submit|answer is|best is) "
    rf"{_LISTED}|{_LISTED} (?:\w+ )?(?:fits|works|matches|wins|is (?:better|best|right|more|my))\b",
    re.IGNORECASE,
)
# A comma or a semicolon, and then at least three words.
_NEW_CLAUSE = re.compile(r"[,;] \w+ \w+ \w")


def stance_from_lead(lead: str, previous: Stance, section: Stance) -> Stance:
    """A formula's stance, given its lead, the previous formula's stance and its heading's."""
    if only_connects(lead):
        return previous
    sentences = _SENTENCE_END.split(lead.rstrip())
    sentence = sentences[-1]
    # An aside and a final answer both last to the end of their sentence.
    is_same_sentence = len(sentences) == 1
    if is_same_sentence and previous is Stance.ASIDE and not _CORRECTS.search(sentence):
        return Stance.FINAL if _FINAL.search(sentence) else Stance.ASIDE
    default = Stance.FINAL if is_same_sentence and previous is Stance.FINAL else section
    return stance_of(sentence) or default


def stance_of(sentence: str) -> Stance | None:
    """The stance that a sentence gives to the formula at its end. None if it holds no cue."""
    sentence = sentence[-_MAX_LEAD_CHARS:].strip(f" {EDGE}\n")
    present_end = _end_of_last_match(_PRESENT, sentence)
    past_end = _end_of_last_match(_PAST, sentence + " ")
    # "My last law had no damping, and the data rings: ..." has moved on by its last clause.
    if past_end > present_end and not _NEW_CLAUSE.search(sentence[past_end:]):
        return Stance.PAST
    if _FINAL.search(sentence):
        return Stance.FINAL
    if _ASIDE.search(sentence):
        return Stance.ASIDE
    if _OPTION.search(sentence[present_end:]):
        return Stance.OPTION
    return Stance.PLAIN if present_end else None


def _end_of_last_match(cue: re.Pattern[str], text: str) -> int:
    return max((found.end() for found in cue.finditer(text)), default=0)


def stance_from_tail(tail: str) -> Stance | None:
    """A law's new stance if its tail retracts, keeps or dismisses it. Otherwise None."""
    if _RETRACTS.search(tail):
        return Stance.RETRACTED
    sentence = _SENTENCE_END.split(tail)[0]
    if _KEEPS.search(sentence):
        return Stance.PLAIN
    return Stance.PAST if _DISMISSES.match(sentence) else None


def is_mentioned_in_passing(lead: str) -> bool:
    """Whether a formula stands inside a sentence, with no word that proposes it."""
    words = lead.rstrip(f" {EDGE}")
    sentence = _SENTENCE_END.split(words)[-1]
    if words.endswith(("\n", ":")) or only_connects(sentence):
        return False
    return not stance_of(sentence) and not _LEADS_TO.search(sentence.rstrip(","))


def is_put_forward(lead: str) -> bool:
    """Whether a word such as "propose" or "so" introduces the formula."""
    sentence = _SENTENCE_END.split(lead.rstrip())[-1]
    return stance_of(sentence) in (Stance.PLAIN, Stance.FINAL)


def corrects_a_number(words: str) -> bool:
    """True for "Sorry, the damping should be 0.3", which does not say which number that is."""
    return _CORRECTS_A_NUMBER.search(words) is not None


def only_connects(words: str) -> bool:
    """Whether there is no more than punctuation and words such as "with" and "and"."""
    return _CONNECTIVES.fullmatch(words) is not None


def is_correction(words: str) -> bool:
    """Whether the writer corrects something, so that an earlier answer no longer counts."""
    return bool(_CORRECTS.search(words) or _RETRACTS.search(words))


def option_picked(words: str) -> int | None:
    """The index of the option that `words` pick: 1 for "I'll go with option B" or "the latter"."""
    found = _PICKS.search(words)
    if not found:
        return None
    named = found[found.lastindex or 0].lower()
    label = _ORDINALS.get(named, named)
    first_label = "1" if label.isdigit() else "a"
    return ord(label) - ord(first_label)
