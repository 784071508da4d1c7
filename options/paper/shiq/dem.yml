_base_: [../dem.yml, common.yml]
name: shiq_dem
