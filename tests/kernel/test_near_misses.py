"""False claims that a rule would prove if it lacked a side condition, each beside a true one that it must prove."""

import pytest

import derivant as dv


@pytest.mark.parametrize("mean", ["a", "b", "m"])
def test_a_moment_does_not_depend_on_what_a_parameter_is_called(mean):
    assume = [f"vector {mean} : p", "spd S : p", f"x ~ Normal({mean}, cov=S)"]
    claim = f"E[x*x.T*x] == ({mean}.T*{mean} + trace(S))*{mean} + 2*S*{mean}"
    assert dv.prove(claim, assume).status == "proved"
    assert dv.prove(f"{claim} + S*{mean}", assume).status == "refuted"
