"""What cells mean: numbers, dates and symbols, guessed for learning or typed by a model."""
