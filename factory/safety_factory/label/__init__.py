"""Have people label attempts, and measure the judge against their labels."""
