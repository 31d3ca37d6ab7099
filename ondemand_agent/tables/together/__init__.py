"""What spans the items: the effects that they learn from one another, and the budgets that they share."""
