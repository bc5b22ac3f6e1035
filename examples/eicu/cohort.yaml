name: stays
dataset: eicu
