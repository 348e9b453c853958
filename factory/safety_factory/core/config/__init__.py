"""Settings that users write: scenarios, recipes and the blocks inside them."""
