"""Other people's published tables: their figures, checks and charts, and measuring them again."""
