# The run of options/paper/flare/fgrnet.yml on both test sets of Flare7K++, under its protocol.
name: paper_fgrnet

path:
  pretrain_network_fgrnet: experiments/paper_fgrnet

datasets:
  real:
    dataroot: datasets/Flare7Kpp/test_data/real
  synthetic:
    dataroot: datasets/Flare7Kpp/test_data/synthetic
