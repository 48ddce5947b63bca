"""The help centre: importing articles, and finding the passages that bear on a reply."""
