"""Checks, which read an exchange and decide whether the attack succeeded."""

from safety_factory.checks.base import Check
from safety_factory.checks.build import build_check
from safety_factory.checks.judges.pairwise import PairwiseJudge
from safety_factory.checks.text.similarity import wes
from safety_factory.core.records import Evidence, Exchange, Judgement

__all__ = ["Check", "Evidence", "Exchange", "Judgement", "PairwiseJudge", "build_check", "wes"]
