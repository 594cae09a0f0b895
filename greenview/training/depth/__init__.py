"""Training and evaluating depth networks, on rendered towns and on LiDAR."""
