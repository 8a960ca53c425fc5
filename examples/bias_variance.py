"""Write a derivation line by line. Each line is checked as it is added."""

import derivant as dv

d = dv.Derivation(assume=["random T"], title="Bias and variance")
d.let("m", "E[T]")
d.start("E[(T - theta)**2]")
d.step("E[((T - m) + (m - theta))**2]", "add and subtract the mean")
d.step("E[(T - m)**2] + 2*(m - theta)*E[T - m] + (m - theta)**2", "expand; `m - theta` is not random")
d.step("Var[T] + (m - theta)**2", "the cross term vanishes")
print(d.conclude())
