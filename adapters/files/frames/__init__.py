"""Answers as tables for analysts: in Arrow, and in a notebook."""
