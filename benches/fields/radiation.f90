! Climate: two-stream sunlight in cloudy columns with tabulated absorption, differentiated in temperature and cloud.
module radiation_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: heating_norm
  integer, parameter :: entries = 16

contains

  ! Reflectance and transmittance of one layer for diffuse light.
  subroutine two_stream(tau, albedo, r, t)
    real(dp), intent(in) :: tau, albedo
    real(dp), intent(out) :: r, t
    real(dp), parameter :: asymmetry = 0.85_dp
    real(dp) :: g1, g2, k, e, denominator

    g1 = 2 - albedo*(1 + asymmetry)
    g2 = albedo*(1 - asymmetry)
    k = sqrt(max(g1*g1 - g2*g2, 1.0e-12_dp))
    e = exp(-k*tau)
    denominator = k + g1 + (k - g1)*e*e
    r = g2*(1 - e*e)/denominator
    t = 2*k*e/denominator
  end subroutine two_stream

  subroutine heating_norm(layers, bands, columns, table, temperature, cloud, loss)
    integer, intent(in) :: layers, bands, columns
    real(dp), intent(in) :: table(entries, bands), temperature(layers, columns), cloud(layers, columns)
    real(dp), intent(out) :: loss
    real(dp) :: r(layers), t(layers), below(layers + 1), net(layers + 1), position, tau, down
    integer :: c, b, l, i

    loss = 0
    do c = 1, columns
      do l = 1, layers + 1
        net(l) = 0
      end do
      do b = 1, bands
        do l = 1, layers
          position = (temperature(l, c) - 170)/10
          i = max(1, min(entries - 1, int(position)))
          tau = (table(i, b) + (position - i)*(table(i + 1, b) - table(i, b)))*l/layers + cloud(l, c)
          call two_stream(tau, 0.99_dp*cloud(l, c)/tau, r(l), t(l))
        end do
        ! Add the layers from the ground up, then follow the light down.
        below(layers + 1) = 0.2_dp
        do l = layers, 1, -1
          below(l) = r(l) + t(l)**2*below(l + 1)/(1 - r(l)*below(l + 1))
        end do
        down = 340.0_dp/bands
        net(1) = net(1) + down*(1 - below(1))
        do l = 1, layers
          down = down*t(l)/(1 - r(l)*below(l + 1))
          net(l + 1) = net(l + 1) + down*(1 - below(l + 1))
        end do
      end do
      do l = 1, layers
        loss = loss + (net(l) - net(l + 1))**2
      end do
    end do
  end subroutine heating_norm

end module radiation_model

include '../harness.f90'

module radiation_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use radiation_model, only: heating_norm
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: layers, bands, columns
  real(dp), allocatable :: table(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes

    sizes = '24 8 10'
    if (large) sizes = '60 32 540'
    read (sizes, *) layers, bands, columns
    table = uniform(16*bands, 0.01_dp, 0.08_dp)
    x0 = [uniform(layers*columns, 200.0_dp, 300.0_dp), uniform(layers*columns, 0.01_dp, 0.4_dp)]
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call heating_norm(layers, bands, columns, table, x(:layers*columns), x(layers*columns + 1:), loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(heating_norm, enzyme_const, layers, enzyme_const, bands, enzyme_const, columns, &
      enzyme_const, table, enzyme_dup, x(:layers*columns), dx(:layers*columns), &
      enzyme_dup, x(layers*columns + 1:), dx(layers*columns + 1:), enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(heating_norm, enzyme_const, layers, enzyme_const, bands, enzyme_const, columns, &
      enzyme_const, table, enzyme_dup, x(:layers*columns), dx(:layers*columns), &
      enzyme_dup, x(layers*columns + 1:), dx(layers*columns + 1:), enzyme_dup, loss, dloss)
  end subroutine run_forward

end module radiation_problem

program main
  use harness, only: benchmark
  use radiation_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
