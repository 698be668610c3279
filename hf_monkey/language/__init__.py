"""What needs a dictionary: meanings, metre and rhyme."""
