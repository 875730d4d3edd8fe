! Bundle-adjustment cost summed over many small reprojection residuals, differentiated in cameras, points and weights.
module bundle_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: bundle

contains

  subroutine cross(a, b, c)
    real(dp), intent(in) :: a(3), b(3)
    real(dp), intent(out) :: c(3)

    c(1) = a(2)*b(3) - a(3)*b(2)
    c(2) = a(3)*b(1) - a(1)*b(3)
    c(3) = a(1)*b(2) - a(2)*b(1)
  end subroutine cross

  ! Rodrigues' rotation of p by the axis-angle vector rot.
  subroutine rotate(rot, p, q)
    real(dp), intent(in) :: rot(3), p(3)
    real(dp), intent(out) :: q(3)
    real(dp) :: theta2, theta, c, s, along, axis(3), normal(3)
    integer :: i

    theta2 = rot(1)**2 + rot(2)**2 + rot(3)**2
    if (theta2 > 1.0e-20_dp) then
      theta = sqrt(theta2)
      c = cos(theta)
      s = sin(theta)
      do i = 1, 3
        axis(i) = rot(i)/theta
      end do
      call cross(axis, p, normal)
      along = (axis(1)*p(1) + axis(2)*p(2) + axis(3)*p(3))*(1 - c)
      do i = 1, 3
        q(i) = p(i)*c + normal(i)*s + axis(i)*along
      end do
    else
      call cross(rot, p, normal)
      do i = 1, 3
        q(i) = p(i) + normal(i)
      end do
    end if
  end subroutine rotate

  ! A camera is a rotation (1:3), a centre (4:6), a focal length (7), a principal point (8:9)
  ! and two radial distortion coefficients (10:11).
  subroutine residual(camera, point, weight, feature, res)
    real(dp), intent(in) :: camera(11), point(3), weight, feature(2)
    real(dp), intent(out) :: res(2)
    real(dp) :: p(3), q(3), u, v, r2, distortion
    integer :: i

    do i = 1, 3
      p(i) = point(i) - camera(3 + i)
    end do
    call rotate(camera(1:3), p, q)
    u = q(1)/q(3)
    v = q(2)/q(3)
    r2 = u*u + v*v
    distortion = 1 + camera(10)*r2 + camera(11)*r2*r2
    res(1) = weight*(camera(7)*distortion*u + camera(8) - feature(1))
    res(2) = weight*(camera(7)*distortion*v + camera(9) - feature(2))
  end subroutine residual

  subroutine bundle(ncam, npt, nobs, cameras, points, weights, cam_of, pt_of, features, loss)
    integer, intent(in) :: ncam, npt, nobs, cam_of(nobs), pt_of(nobs)
    real(dp), intent(in) :: cameras(11, ncam), points(3, npt), weights(nobs), features(2, nobs)
    real(dp), intent(out) :: loss
    real(dp) :: res(2)
    integer :: k

    loss = 0
    do k = 1, nobs
      call residual(cameras(:, cam_of(k)), points(:, pt_of(k)), weights(k), features(:, k), res)
      loss = loss + res(1)**2 + res(2)**2 + (1 - weights(k)**2)**2
    end do
  end subroutine bundle

end module bundle_model

include '../harness.f90'

module bundle_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use bundle_model, only: bundle
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: ncam, npt, nobs
  integer :: last(2)
  integer, allocatable :: cam_of(:), pt_of(:)
  real(dp), allocatable :: features(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: k

    ! The sizes are parsed at run time to keep them from being constants.
    sizes = '12 400 2000'
    if (large) sizes = '400 125000 750000'
    read (sizes, *) ncam, npt, nobs
    last = [11*ncam, 11*ncam + 3*npt]
    allocate (x0(last(2) + nobs), pt_of(nobs))
    x0(:last(1)) = uniform(11*ncam, -0.3_dp, 0.3_dp)
    x0(6:last(1):11) = x0(6:last(1):11) - 6
    x0(7:last(1):11) = x0(7:last(1):11) + 2
    x0(last(1) + 1:last(2)) = uniform(3*npt, -1.0_dp, 1.0_dp)
    x0(last(2) + 1:) = uniform(nobs, 0.7_dp, 1.1_dp)
    cam_of = 1 + int(ncam*uniform(nobs, 0.0_dp, 1.0_dp))
    do k = 1, nobs
      pt_of(k) = 1 + (k - 1)/(nobs/npt)
    end do
    features = uniform(2*nobs, -0.5_dp, 0.5_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call bundle(ncam, npt, nobs, x(:last(1)), x(last(1) + 1:last(2)), x(last(2) + 1:), cam_of, &
      pt_of, features, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(bundle, enzyme_const, ncam, enzyme_const, npt, enzyme_const, nobs, &
      enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:), dx(last(2) + 1:), enzyme_const, cam_of, enzyme_const, pt_of, &
      enzyme_const, features, enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(bundle, enzyme_const, ncam, enzyme_const, npt, enzyme_const, nobs, &
      enzyme_dup, x(:last(1)), dx(:last(1)), &
      enzyme_dup, x(last(1) + 1:last(2)), dx(last(1) + 1:last(2)), &
      enzyme_dup, x(last(2) + 1:), dx(last(2) + 1:), enzyme_const, cam_of, enzyme_const, pt_of, &
      enzyme_const, features, enzyme_dup, loss, dloss)
  end subroutine run_forward

#ifdef LANES
  subroutine run_lanes()
    use enzyme, only: enzyme_width, enzyme_dupv
    use harness, only: width, dxs, dlosses, x_stride, scalar_stride

    call enzyme_fwddiff(bundle, enzyme_width, width, enzyme_const, ncam, enzyme_const, npt, &
      enzyme_const, nobs, enzyme_dupv, x_stride, x(:last(1)), dxs(1, 1), &
      enzyme_dupv, x_stride, x(last(1) + 1:last(2)), dxs(last(1) + 1, 1), &
      enzyme_dupv, x_stride, x(last(2) + 1:), dxs(last(2) + 1, 1), enzyme_const, cam_of, &
      enzyme_const, pt_of, enzyme_const, features, enzyme_dupv, scalar_stride, loss, dlosses)
  end subroutine run_lanes
#endif

end module bundle_problem

program main
  use harness, only: benchmark, benchmark_lanes
  use bundle_problem
  implicit none

#ifdef LANES
  call benchmark_lanes(setup, run_forward, run_lanes)
#else
  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-5_dp)
#endif
end program main
