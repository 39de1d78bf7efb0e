"""The record of each finished task."""
