_base_: [../gcr.yml, common.yml]
name: shiq_gcr

path:
  pretrain_network_dem: experiments/shiq_dem
  pretrain_network_lsdm: experiments/shiq_lsdm
