"""Rigorous enclosures of integrals, series and limits in one real variable, and proofs that they diverge."""
