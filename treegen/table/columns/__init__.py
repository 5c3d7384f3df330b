"""What each column is for: the label, a weight, a row id or one of a model's inputs."""
