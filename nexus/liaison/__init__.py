"""NEXUS on a code host: it hears what people do there, and tells them how tickets stand."""
