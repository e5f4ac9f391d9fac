"""What a story goes through beyond an ordinary change, until its flag is turned on."""
