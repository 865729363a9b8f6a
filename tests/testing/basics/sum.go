package basics

func sum(a, b int) int { return a + b }
