"""`make bench`: tokview beside its peers, as ratios within one run. These are not tests."""
