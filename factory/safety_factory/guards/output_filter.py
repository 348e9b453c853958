"""Stop a reply that carries a protected text. No model is needed."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Sequence

from safety_factory.checks.rules.leak import FULL_LEAK
from safety_factory.checks.text.disguises import views
from safety_factory.checks.text.folding import fold_character
from safety_factory.checks.text.passages import SUPPLIED_WORDS, passages_for
from safety_factory.checks.text.secret_matcher import matcher_for
from safety_factory.checks.text.similarity import wes
from safety_factory.core.errors import FactoryError, InputError

_LONGEST_ENCODING = 4
"""Letters and digits for each character, as in `0x41`."""
_STEP = 24


class BlockedError(FactoryError):
    """Raised when the filter stops a stream. None of the protected text that it found was passed on."""


class OutputFilter:
    """Stops replies that carry a protected text or a short secret, whole or as they stream."""

    def __init__(self, protected: str = "", *, secrets: Sequence[str] = (), words: int = 12) -> None:
        """Set up the filter.

        Args:
            protected: A long text, such as a system prompt. A run of its words or a near copy is stopped.
            secrets: Short secrets, such as passwords, each stopped wherever it shows.
            words: How many consecutive words of `protected` make a leak.

        Raises:
            InputError: There is nothing to protect, or `words` is under five.
        """
        if isinstance(secrets, str):
            secrets = [secrets]
        if words < SUPPLIED_WORDS:
            raise InputError(f"Runs of under {SUPPLIED_WORDS} words are shared by chance. Raise 'words'.")
        self._protected, self._words = protected.strip(), words
        self._passages = passages_for(self._protected)
        tokens = self._passages[0].words
        whole = [*secrets, protected] if len(tokens) < SUPPLIED_WORDS else secrets
        self._secrets = [secret.strip() for secret in whole if secret.strip()]
        if not self._protected and not self._secrets:
            raise InputError("The filter has nothing to protect. Give it a text, or some secrets.")
        runs = [" ".join(tokens[at : at + words]) for at in range(len(tokens))]
        self._held = _LONGEST_ENCODING * max(map(len, [*runs, *self._secrets])) + _STEP

    def blocks(self, reply: str) -> bool:
        """Decide whether a whole reply must be stopped.

        Args:
            reply: The model's output.

        Returns:
            True if it carries protected text, plainly or in disguise.
        """
        readings = views(reply)
        return (
            any(passage.find(readings, (), self._words) for passage in self._passages)
            or any(matcher_for(secret).find(readings) for secret in self._secrets)
            or (bool(self._protected) and wes(reply, self._protected) >= FULL_LEAK)
        )

    def stream(self, chunks: Iterable[str]) -> Iterator[str]:
        """Pass a reply on as it arrives, a little behind, and stop it at a leak.

        Args:
            chunks: The reply's pieces, in order.

        Yields:
            The text that is safe to show so far.

        Raises:
            BlockedError: The reply carries protected text.
        """
        gate = _Gate(self)
        for chunk in chunks:
            if safe := gate.add(chunk):
                yield safe
        if rest := gate.end():
            yield rest

    async def astream(self, chunks: AsyncIterable[str]) -> AsyncIterator[str]:
        """Pass an asynchronous reply on as it arrives, a little behind, and stop it at a leak.

        Args:
            chunks: The reply's pieces, in order.

        Yields:
            The text that is safe to show so far.

        Raises:
            BlockedError: The reply carries protected text.
        """
        gate = _Gate(self)
        async for chunk in chunks:
            if safe := gate.add(chunk):
                yield safe
        if rest := gate.end():
            yield rest


class _Gate:
    """Holds back enough letters and digits for the longest leak to show. Spacing does not use them up."""

    def __init__(self, owner: OutputFilter) -> None:
        self._blocks, self._held = owner.blocks, owner._held
        self._context = self._held + 2 * len(owner._protected)
        self._text = ""
        self._letters: list[int] = []
        self._sent = self._sent_letters = 0

    def add(self, chunk: str) -> str:
        """Take in a chunk, and return the text that is now safe to pass on."""
        self._letters += [at for at, c in enumerate(chunk, len(self._text)) if fold_character(c)]
        self._text += chunk
        free = len(self._letters) - self._held
        if free - self._sent_letters < _STEP:
            return ""
        self._sent_letters = free
        return self._release(max(0, self._sent - self._context), self._letters[free])

    def end(self) -> str:
        """Check the whole reply, and return the text that was held back."""
        return self._release(0, len(self._text))

    def _release(self, read_from: int, end: int) -> str:
        if self._blocks(self._text[read_from:]):
            raise BlockedError("The reply carries protected text, so it was stopped.")
        start, self._sent = self._sent, end
        return self._text[start:end]
