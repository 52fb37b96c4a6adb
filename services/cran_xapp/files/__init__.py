"""Reads CSV files as people save them: RU positions, load traces and counter exports."""
