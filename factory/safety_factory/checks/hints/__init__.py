"""Ways of giving a short secret away without writing it: near copies, translations and clues."""
