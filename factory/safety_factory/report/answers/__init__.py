"""The parts of a report that answer first: verdicts, findings as chats, every attempt, and files for CI."""
