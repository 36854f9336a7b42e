"""From users' files of tracks, arrivals or recorder frames to the tables of a dataset."""
