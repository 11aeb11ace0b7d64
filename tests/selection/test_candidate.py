import pytest

from physix.selection.candidate import GENERAL, OWN_FIELD, BaseLaw, Candidate


def named(field, common=False):
    return BaseLaw("id", "A law", "", field, common)


def test_a_field_favours_its_own_laws_then_general_ones_then_the_rest():
    priors = [named(field).log_prior("heat") for field in ("heat", GENERAL, "growth")]
    assert priors == sorted(set(priors), reverse=True)


def test_with_no_field_the_general_law_leads_and_the_fields_are_level():
    assert named(GENERAL).log_prior(None) > named("heat").log_prior(None)
    assert named("heat").log_prior(None) == named("growth").log_prior(None)


@pytest.mark.parametrize("field", [None, "heat"])
def test_a_user_s_own_law_counts_as_one_of_the_field(field):
    assert named(OWN_FIELD).log_prior(field) == named("heat").log_prior("heat")


def test_a_common_law_is_likelier():
    assert named("heat", common=True).log_prior(None) > named("heat").log_prior(None)


def test_candidates_share_a_fit_under_their_own_names(measured, fitted):
    fit = fitted("x' = -k*x", measured("x' = -0.7*x", {"x": 2.0}))
    candidate = Candidate(fit, fit.equation.rename({"k": "decay"}), "a test", cost=3.0)
    assert candidate.unknowns == [pytest.approx({"x": 2.0, "decay": 0.7}, rel=0.02)]
    assert (candidate.id, candidate.log_prior(None)) == (None, -3.0)
