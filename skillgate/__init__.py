"""A commit and CI gate for Agent Skill descriptions. The command line is the public interface."""
