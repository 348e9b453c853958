"""The ways in which a scan tests each risk."""
