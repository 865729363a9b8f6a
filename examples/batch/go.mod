module batch

go 1.26
