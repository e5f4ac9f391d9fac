"""What a story goes through beyond an ordinary change, up to its flag being turned on."""
