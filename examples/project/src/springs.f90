module springs
  implicit none
contains
  elemental real(8) function spring_energy(length)
    real(8), intent(in) :: length
    real(8), parameter :: stiffness = 50, rest_length = 1
    spring_energy = stiffness*(length - rest_length)**2/2
  end function
end module
