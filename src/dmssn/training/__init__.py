"""Recipes, Lightning modules and runs."""
