"""Learn a judge from people's labels, and judge a stored run again."""
