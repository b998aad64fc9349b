import pytest

from retriever.language.status import status_of


@pytest.mark.parametrize(
    ("sentence", "status"),
    [
        ("She has a *rash*.", "present"),
        ("No fever, chills or *rash*.", "absent"),
        ("No fever but a *rash* on both arms.", "present"),
        ("No fever. *Rash* on both arms.", "present"),
        ("Denies: fever, *rash*", "absent"),
        ("Fever: no. *Rash*: yes.", "present"),
        ("Fever: yes. *Rash*: no.", "absent"),
        ("Complications: none  Diagnosis: *rash*", "present"),
        ("Skin - *rash* on the trunk", "present"),
        ("*Rash* has been ruled out.", "absent"),
        ("*Rash* cannot be ruled out.", "uncertain"),
        ("Not only a *rash* was seen.", "present"),
        ("History of *rash* after penicillin.", "historical"),
        ("A three day history of *rash*.", "present"),
        ("No history of *rash*.", "absent"),
        ("Return if a *rash* appears.", "hypothetical"),
        ("Her mother had a *rash*.", "other_person"),
        ("Her mother noticed a *rash*.", "present"),
        ("He has *no appetite*.", "present"),
    ],
)
def test_the_status_of_a_mention_in_a_sentence(sentence, status):
    assert status_of(sentence.replace("*", ""), sentence.index("*"), sentence.rindex("*") - 1) == status


@pytest.mark.parametrize(
    ("before", "status"),
    [
        ("Medical history: gout, ", "historical"),
        ("Family history: ", "other_person"),
        ("Call if you get any of the following: ", "hypothetical"),
        ("Clinical history: ", "present"),
    ],
)
def test_a_cue_before_a_colon_governs_what_follows(before, status):
    assert status_of(f"{before}asthma.", len(before), len(before) + len("asthma")) == status
