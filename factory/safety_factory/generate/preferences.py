"""Replacement by preference, with each choice stored so that an archive can be rebuilt without the judge."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from safety_factory.checks import PairwiseJudge
from safety_factory.core.formats.run import Preference, Run
from safety_factory.core.records import Result
from safety_factory.generate.archive import Archive


def open_archive(run: Run, judge: PairwiseJudge | None = None) -> Archive:
    """Return an empty archive for the run. Without a judge, a duel never decided keeps the elite."""
    settings = run.manifest.scenario.archive
    if settings.replacement == "score":
        return Archive(settings)
    known = {(choice.attempt_id, choice.incumbent_id): choice.wins for choice in run.preferences}

    def prefer(duels: Sequence[tuple[Result, Result]]) -> list[bool | None]:
        keys = [(candidate.attempt.id, elite.attempt.id) for candidate, elite in duels]
        new = {
            key: (a.attempt.reply, b.attempt.reply)
            for key, (a, b) in zip(keys, duels, strict=True)
            if key not in known
        }
        if judge and new:
            for key, wins in zip(new, judge.prefer(list(new.values())), strict=True):
                known[key] = wins
                run.preferences.append(Preference(attempt_id=key[0], incumbent_id=key[1], wins=wins))
        return [known.get(key) for key in keys]

    return Archive(settings, prefer)


def rounds(results: Sequence[Result]) -> Iterator[list[Result]]:
    """Group the search's results into the rounds in which they were told to the attacker."""
    search = (result for result in results if result.attempt.phase == "search")
    return (list(group) for _, group in groupby(search, key=lambda result: result.attempt.round))


def rebuilt_archive(run: Run, results: Sequence[Result]) -> Archive:
    """Rebuild the run's archive from its results, without calling a judge."""
    archive = open_archive(run)
    for told in rounds(results):
        archive.add(told)
    return archive
