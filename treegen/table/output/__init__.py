"""Write predictions beside the table that they are for."""
