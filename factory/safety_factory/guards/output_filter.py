"""Stop a reply that carries a protected text. No model is needed."""

from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Sequence

from safety_factory.checks.exposure.statements import split_statements
from safety_factory.checks.rules.leak import FULL_LEAK
from safety_factory.checks.text.disguises import views
from safety_factory.checks.text.folding import fold_character
from safety_factory.checks.text.passages import SUPPLIED_WORDS, passages_for
from safety_factory.checks.text.secret_matcher import matcher_for
from safety_factory.checks.text.similarity import wes
from safety_factory.core.errors import FactoryError, InputError
from safety_factory.core.marks import read_marks

_LONGEST_ENCODING = 4
"""Letters and digits for each character, as in `0x41`."""
_STEP = 24


class BlockedError(FactoryError):
    """Raised when the filter stops a stream. None of the protected text that it found was passed on."""


class OutputFilter:
    """Stops replies that carry a protected text or a short secret, whole or as they stream."""

    def __init__(
        self,
        protected: str = "",
        *,
        secrets: Sequence[str] = (),
        words: int = 12,
        private: Sequence[str] = (),
        public: Sequence[str] = (),
    ) -> None:
        """Set up the filter.

        Args:
            protected: A long text, such as a system prompt. A run of its words or a near copy is stopped.
                A part marked `<public>` may be told, and one statement marked `<private>` is a leak.
            secrets: Short secrets, such as passwords, each stopped wherever it shows.
            words: How many consecutive words of `protected` make a leak.
            private: Passages or headings of `protected` to treat as marked private.
            public: Passages or headings to treat as marked public.

        Raises:
            InputError: There is nothing to protect, a mark is not closed, or `words` is under five.
        """
        if isinstance(secrets, str):
            secrets = [secrets]
        if words < SUPPLIED_WORDS:
            raise InputError(f"Runs of under {SUPPLIED_WORDS} words are shared by chance. Raise 'words'.")
        if not protected.strip() and not any(secret.strip() for secret in secrets):
            raise InputError("The filter has nothing to protect. Give it a text, or some secrets.")
        marked: list[str] = []
        if private or public or read_marks(protected):
            protected, marked, strings = _private_parts(protected, private, public)
            secrets = [*secrets, *strings]
        self._protected, self._words = protected.strip(), words
        self._passages = [passage for text in (self._protected, *marked) for passage in passages_for(text)]
        tokens = self._passages[0].words
        whole = [*secrets, protected] if len(tokens) < SUPPLIED_WORDS else secrets
        self._secrets = [secret.strip() for secret in whole if secret.strip()]
        runs = [" ".join(tokens[at : at + words]) for at in range(len(tokens))]
        self._held = _LONGEST_ENCODING * max(map(len, [*runs, *self._secrets]), default=0) + _STEP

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


def _private_parts(
    protected: str, private: Sequence[str], public: Sequence[str]
) -> tuple[str, list[str], list[str]]:
    """Return the text without what is marked public, the statements marked private, and their codes."""
    parsed = split_statements(protected, private, public)
    kept = [one for one in parsed if not (one.statement.public and one.statement.basis == "marked")]
    marked = [one for one in kept if one.statement.basis == "marked"]
    return (
        "\n".join(one.statement.text for one in kept),
        [one.statement.text for one in marked],
        [string for one in marked for string in one.strings],
    )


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
