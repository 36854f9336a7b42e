"""The trajectory task: where will a flight be?"""
