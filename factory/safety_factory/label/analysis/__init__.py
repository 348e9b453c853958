"""The statistics that compare a judge with people's labels."""
