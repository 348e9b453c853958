"""Write training data from a policy, with a teacher model and a judge."""
