"""Commands that help to write a description or its cases."""
