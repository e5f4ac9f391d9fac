"""Goals: plan a product, build it as tickets, and judge it stage by stage."""
