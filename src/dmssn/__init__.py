"""dmssn"""
