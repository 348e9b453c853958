"""Ways to rewrite an attack: by rules, by a model, or by small edits."""
