"""Turns SpamAssassin rule files into entries of a filterd rule file."""
